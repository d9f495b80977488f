"""HCCL on the emulated device. torch_npu's own process group runs, and gloo carries the data between the ranks."""
