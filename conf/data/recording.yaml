# Images, videos or arrays of your own. docs/recordings.md explains each key.
_target_: srl.data.recording.source.Recording
path: null
labels: null
every: 1
size: null
grey: true
test_fraction: 0.2
key: null
decimal: null
label_gaps: false
actions: null
rewards: null
