"""Which rows each epoch trains on. Nothing here imports the rest of easyfirst."""
