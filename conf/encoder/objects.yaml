_target_: srl.encoders.objects.encoder.Objects
traits: {method: objects, code: set}
things: 24
kinds: 24
