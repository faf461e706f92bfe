"""The report on a model: one rank of training or inference, or several."""
