"""The providers' wire formats, and what each provider refuses."""
