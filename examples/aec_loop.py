"""Random Reversi through PettingZoo's loop."""

import bonspiel

env = bonspiel.envs.reversi.env(render_mode="ansi")
env.reset(seed=0)
for agent in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated:
        print(agent, "gets", reward)
    env.step(None if terminated else env.action_space(agent).sample(observation["action_mask"]))
print(env.render())
