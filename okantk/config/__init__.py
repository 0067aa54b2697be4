"""What a YAML file can say. Nothing here imports TensorFlow."""
