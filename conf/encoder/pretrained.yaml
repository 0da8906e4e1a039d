_target_: srl.encoders.pretrained.encoder.Pretrained
model: microsoft/resnet-18 # a name on the Hugging Face Hub, or a folder
revision: null
output: grid # or pooled
size: 112
grid: 4
features: 64 # or null, for no PCA
