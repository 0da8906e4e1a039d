# What train_encoder and train_agent share. ${setting:X} is X unless a rule in conf/settings changes it.
seed: 0
encoder:
  name: ${hydra:runtime.choices.encoder}
  seed: ${seed}
  checkpoint: null
  update: frozen # or refit or joint, while an agent learns
  traits: {code: dense}
env:
  name: ${hydra:runtime.choices.env}
  flicker: 0.0 # the chance that a frame is blank
  distractors: null # shapes, background or shake, or a list of them
  distractor_strength: 1.0
data:
  name: ${hydra:runtime.choices.data}
encoder_env: {} # env keys that differ while the encoder's frames are collected
eval_env: {} # env keys that differ while the policy and the probes are scored
probe:
  model: ridge
figures:
  pdf_frames: 0
search:
  metric: auto # the summary key that a job returns to a sweeper: eval/return, or with no agent probe/mean_r2
accelerator: auto
cache_dir: ${oc.env:SRL_CACHE_DIR,outputs/cache}
wandb:
  mode: auto
  project: srl
  entity: null
  group: null

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${hydra.job.config_name}_${now:%Y-%m-%d_%H-%M-%S_%f}
    subdir: "" # each job names its own folder
  output_subdir: null
  callbacks:
    sweep_end:
      _target_: srl.experiments.sweeps.SweepEnd
  help:
    template: |
      Choose an option from each group, as in encoder=cae env=grid10x2, and set any key, as in seed=3.
      Add -m to run every combination, as in -m encoder=cae,ae20 seed=0,1,2.
      Add --cfg job --resolve to see every key and its value. docs/configuration.md explains them.

      $APP_CONFIG_GROUPS
      For Hydra's own flags, use --hydra-help.
