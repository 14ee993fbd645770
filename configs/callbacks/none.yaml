# Lightning callbacks by name, each with a _target_. With any, seeds train one at a time.
