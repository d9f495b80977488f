"""The emulated NPU: the vendor's real torch_npu over a stand-in for CANN, with values from the CPU."""
