# python -m sweep env=acrobot
_target_: sr.Gym
id: Acrobot-v1
_suggests_:
  policy.axis: 5       # torque with the velocity of the second joint
  truth.states: 200    # Gymnasium steps one state at a time
  truth.rollouts: 8
