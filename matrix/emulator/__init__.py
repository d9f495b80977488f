"""Getting torch_npu and the stand-in for CANN, and predicting a table with them."""
