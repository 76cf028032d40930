"""The `history` model: a list of messages for each session, for a class of your own."""
