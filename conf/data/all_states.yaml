_target_: srl.data.sources.AllStates
every_goal: ${setting:false}
