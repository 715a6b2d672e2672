import os
from types import SimpleNamespace
T = SimpleNamespace(tri=6, pent=4, rho=4, sigma=4, floor=0.3, par=16, sp=0.05, nn=3, rhon=3, rhoc=6, grow=6, power=1, tiny=1e9,
 rootrounds=5, rounds=2, maxrounds=100, ratio=20, crank=3, cupd=1, cits=15, aim=0, branch=0, pre=10, nupd=4, nits=10, pupd=2, pits=12,
 conv=0.6, nconv=0.8, decay=0.7, tabu=30, log=0, fixmin=0, epsmax=0.06, theta=0.2, eps0=0.005, abs=0.3, res=1, ladder=2, sphere=3,
 nrank=2, prank=8, drop=0.9, maxrank=128, bg=0.05, doll=1, cp="", hint=1, below=.3, mu=.005, mun=.005, mup=0, width=7, rnd=4, g0=.3, g1=.3,
 sweep=10, short=.5, alive=.06, spare=6, alpha=.5, refit=2, thetac=0.0, resc=.2, aupd=1, aits=12, stallwait=3, first=6, most=15, least=3, wait=1, soft=.5, amort=1, settle=.02, coup=.3, res2=.03, long=1.02, jump=.3, roundc=.5, roundp=.1, over=2, atonce=.18, firstrank=48)
for item in os.environ.get("TUNE", "").split():
    key, value = item.split("=")
    setattr(T, key, eval(value))
