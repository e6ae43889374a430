# Tests of the race checker and the profile.
