# Flags for Lightning's Trainer, such as +trainer.accumulate_grad_batches=2. With any, seeds train one at a time.
