"""The trainable parts. Each module has the settings of a recipe's step, and the `Part` that they build."""
