"""Whether a pool's grades predict its results, which settings would do better, and the regrade."""
