_target_: srl.encoders.controls.Pixels
