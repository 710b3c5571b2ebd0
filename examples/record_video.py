"""A duel as an MP4 in the folder `videos`, by Gymnasium's wrapper. It needs moviepy."""

import gymnasium

env = gymnasium.make("bonspiel:bonspiel/Duel-v0", opponent="easy", render_mode="rgb_array")
with gymnasium.wrappers.RecordVideo(env, "videos", name_prefix="duel") as recorded:
    _, info = recorded.reset(seed=0)
    while not info["ending"]:
        info = recorded.step(recorded.action_space.sample(info["action_mask"]))[-1]
