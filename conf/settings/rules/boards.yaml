boards:
  - when: {env: grid10x2}
    set: {encoder.steps: 400}
  - when: {encoder: [scae4, scae8]}
    set: {data.every_goal: true}
