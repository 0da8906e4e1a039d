_target_: srl.encoders.pca.PrincipalComponents
features: 64
