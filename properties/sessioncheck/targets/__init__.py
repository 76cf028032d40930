"""What a TARGET names: a factory, a built-in backend, or a driver in another language."""
