"""The `strands` contract: a `Storage` of Strands Agents."""
