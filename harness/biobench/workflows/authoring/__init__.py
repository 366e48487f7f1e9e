"""Help for the authors of plugins: a package to start from, and checks of the contracts."""
