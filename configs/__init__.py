"""The Hydra configs. This file lets the wheel ship them as `easyfirst.configs`."""
