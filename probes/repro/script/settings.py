"""Every script starts with these settings. Its stored call may set them again."""

ATOL, RTOL = 0.1, 0.1
ON_CPU: dict[str, str] = {}  # The CPU computes in these dtypes in place of those that it refuses.
SEED = 0  # The CPU draws with this seed, and the device with the next.
device = "cpu"  # The call runs here now.
