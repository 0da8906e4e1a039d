# Hierarchical slow feature analysis. docs/sfa.md explains each option.
_target_: srl.encoders.sfa.encoder.SlowFeatures
layers: auto
degree: 2
inner: null
noise: [1e-6, 1e-2]
expanded_noise: 1e-4
clip: ${setting:4.0}
