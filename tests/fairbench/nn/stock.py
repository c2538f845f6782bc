from torch import nn


def stock_layer(ours):
    """PyTorch's own Transformer layer with the weights of one of ours."""
    width = ours.merge.in_features
    stock = nn.TransformerEncoderLayer(
        width, width // 16, 2 * width, dropout=0, batch_first=True, norm_first=True
    )
    attention = stock.self_attn
    attention.in_proj_weight, attention.in_proj_bias = ours.project.weight, ours.project.bias
    attention.out_proj, stock.linear1, stock.linear2 = ours.merge, *ours.feed_forward[::2]
    stock.norm1, stock.norm2 = ours.attention_norm, ours.feed_forward_norm
    return stock
