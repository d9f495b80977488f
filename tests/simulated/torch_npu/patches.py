"""Replacements for torch's own functions. Like the vendor's, they take effect on every device."""

import torch


def _lstm_forward(self, input1, hx=None):
    """Reads `_flat_weights` without refreshing it, as the vendor's did. It computes on the host."""
    if any(weight.device != input1.device for weight in self._flat_weights):
        raise RuntimeError("Expected all tensors to be on the same device")
    batch, unbatched = 0 if self.batch_first else 1, input1.dim() == 2
    steps = input1.cpu().unsqueeze(batch) if unbatched else input1.cpu()
    if hx is None:
        hx = [
            steps.new_zeros(size(steps, None)) for size in (self.get_expected_hidden_size, self.get_expected_cell_size)
        ]
    else:
        hx = [state.cpu().unsqueeze(1) if unbatched else state.cpu() for state in hx]
    weights = [weight.cpu() for weight in self._flat_weights]
    options = self.bias, self.num_layers, self.dropout, self.training, self.bidirectional, self.batch_first
    output, *states = (result.to(input1.device) for result in torch._VF.lstm(steps, hx, weights, *options))
    return (
        (output.squeeze(batch), tuple(state.squeeze(1) for state in states)) if unbatched else (output, tuple(states))
    )


def _doubled(function):
    return lambda *args, **kwargs: function(*args, **kwargs) * 2


def _refusing(*args, **kwargs):
    raise RuntimeError("the vendor's function refuses this")


def apply():
    torch.nn.LSTM.forward = _lstm_forward
    torch.nn.Softsign.forward = _doubled(torch.nn.Softsign.forward)
    torch.nn.functional.tanhshrink = _doubled(torch.nn.functional.tanhshrink)
    torch.cosh = _doubled(torch.cosh)
    torch.Tensor.sinh = _doubled(torch.Tensor.sinh)  # an inherited method
    torch.nn.Tanh.forward = _refusing
