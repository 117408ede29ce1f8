"""What labs are made of: the contract, params, views, presets and diagnoses."""
