name: spindle
