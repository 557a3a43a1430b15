"""Reading pools for one viewer. `sight.Sight` alone decides what that viewer may see."""
