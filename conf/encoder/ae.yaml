_target_: srl.encoders.autoencoders.dense.DenseAutoencoder
widths: [64]
activation: tanh
pretrain: false
pyramid: ${setting:true}
steps: ${setting:1500}
batch_size: 64
lr: 0.003
