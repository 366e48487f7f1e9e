"""From a TOML file and a dataset to sets, splits and trials."""
