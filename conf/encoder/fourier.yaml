_target_: srl.encoders.controls.Fourier
order: 3
normalise: ${setting:false}
