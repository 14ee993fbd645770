"""Plain `nn.Module`s, one family a file."""
