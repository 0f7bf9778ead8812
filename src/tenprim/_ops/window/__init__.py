"""The window engine, convolution and pooling."""
