_target_: srl.encoders.autoencoders.convolutional.ConvolutionalAutoencoder
layers: null # chosen to fit the frame
activation: tanh
pretrain: false
pyramid: ${setting:true}
steps: ${setting:1500}
batch_size: 32
lr: 0.01
