"""Plain data and pure algorithms that every other layer uses: steps, comparison, properties."""
