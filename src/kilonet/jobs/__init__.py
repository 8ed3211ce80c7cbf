"""What the commands do. Start with `training`, which has the outline of `train` on one screen.

The jobs are `training`, `importing`, `exporting`, `verifying`, `evaluating` and `predicting`.
They share these steps:

- `data` reads logs or arrays for a model that exists.
- `guards` gives a guard to a network that brings none.
- `precision` turns a model into int8, or back.
- `scoring` scores it.
- `shipping` writes the C, proves it, and puts the files in their folder.
"""
