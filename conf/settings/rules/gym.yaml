gym: []
