_target_: srl.encoders.controls.RandomProjection
features: 64
