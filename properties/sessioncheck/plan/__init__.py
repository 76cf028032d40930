"""Which cases a run has, and in which order. It follows from the seed, and knows no clock."""
