# Hierarchical slow feature analysis. docs/sfa.md explains each option.
_target_: srl.encoders.sfa.encoder.SlowFeatures
layers: auto
outputs: ${setting:64}
degree: 2
hidden_degree: ${setting:null}
inner: null
noise: [1.0e-6, 1.0e-2, 1.0e-3]
expanded_noise: 1.0e-5
clip: ${setting:10.0}
clip_below_top: ${setting:0.5}
