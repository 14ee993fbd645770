"""Training several seeds side by side in one `Trainer.fit`."""
