"""The shape of the network that describes a whole map of skin in one pass."""

from biobench_plugins.skin.unwrapping import HEIGHT, WIDTH

# Channels, kernel and stride. Each convolution has batch norm after it, and all but the last ReLU.
LAYERS = ((32, 4, 2), (32, 3, 1), (64, 4, 2), (64, 3, 1), (64, 3, 1), (64, 3, 1), (32, 1, 1))
CELL = 4  # pixels between descriptors
DESCRIPTORS = HEIGHT // CELL, WIDTH // CELL, LAYERS[-1][0]  # the shape of those of a face


def shapes() -> dict[str, tuple[int, ...]]:
    """The network's arrays, which a checkpoint must hold."""
    found: dict[str, tuple[int, ...]] = {}
    inputs = 3
    for layer, (channels, kernel, _) in enumerate(LAYERS):
        found[f"features.{3 * layer}.weight"] = (channels, inputs, kernel, kernel)
        found[f"features.{3 * layer + 1}.running_mean"] = (channels,)
        found[f"features.{3 * layer + 1}.running_var"] = (channels,)
        inputs = channels
    return found
