import os
from types import SimpleNamespace
T = SimpleNamespace(tri=4, pent=0, rho=4, sigma=1.5, floor=0.3, par=16, sp=0.05, nn=3, rhon=3, rhoc=6, grow=4, power=1, tiny=1e9,
 rootrounds=7, rounds=2, maxrounds=20, ratio=3, crank=2.4, cupd=3, cits=15, aim=0, branch=0, pre=10, nupd=4, nits=10, pupd=2, pits=12,
 conv=0.6, nconv=0.8, decay=0.7, tabu=30, log=0, fixmin=0, epsmax=0.06, theta=0.2, eps0=0.005, abs=0.3, res=1, ladder=2, sphere=3,
 nrank=2, prank=8, drop=0.9, maxrank=64, bg=0.1, doll=1, cp="", hint=1)
for item in os.environ.get("TUNE", "").split():
    key, value = item.split("=")
    setattr(T, key, eval(value))
