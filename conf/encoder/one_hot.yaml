_target_: srl.encoders.controls.OneHot
