_target_: srl.encoders.controls.TrueState
