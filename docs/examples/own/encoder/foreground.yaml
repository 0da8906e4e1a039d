_target_: foreground.Foreground
rows: 2
columns: 10
