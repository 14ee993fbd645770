"""Rankings give each training row a difficulty. Higher is harder."""
